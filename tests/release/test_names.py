"""Every public name of the release can be imported from its old path, and called as before."""

import ast
import inspect
import re
from importlib import import_module
from itertools import chain
from pkgutil import resolve_name

from kedro.utils import load_obj
from support import ROOT

from graphtext.released import present_modules
from graphtext.released.table import MOVED

NO_SIGNATURE = {"property", "cached_property", "command", "group", "intrinsic"}


def decorators(node):
    return {ast.unparse(getattr(d, "func", d)).rpartition(".")[2] for d in node.decorator_list}


def definitions(body):
    """Yield the public names that a module or class defines, each with its statement."""
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names = [node.name]
        else:
            targets = getattr(node, "targets", [node.target] if hasattr(node, "annotation") else [])
            names = [n.id for t in targets for n in ast.walk(t) if isinstance(n, ast.Name)]
        yield from ((name, node) for name in names if name[0] != "_" and name != "log")


def arguments(node, skip=0):
    """Return the positional and the keyword-only arguments, and which of them are required."""
    spec = node.args
    positional = [argument.arg for argument in spec.args]
    keywords = dict(zip((a.arg for a in spec.kwonlyargs), spec.kw_defaults, strict=True))
    required = positional[skip : len(positional) - len(spec.defaults)]
    return positional[skip:], list(keywords), required + [k for k in keywords if not keywords[k]]


def annotated(node, classes):
    for base in map(ast.unparse, node.bases):
        yield from annotated(classes[base], classes) if base in classes else ()
    for item in node.body:
        if isinstance(item, ast.AnnAssign) and "ClassVar" not in ast.unparse(item.annotation):
            yield item


def constructor(node, classes):
    for item in node.body:
        if getattr(item, "name", None) == "__init__":
            return arguments(item, skip=1)
    bases = [ast.unparse(base) for base in node.bases]
    if "dataclass" not in decorators(node) and "NamedTuple" not in bases:
        return None
    names, required = [], []
    for item in annotated(node, classes):
        value = ast.unparse(item.value) if item.value else None
        names.append(item.target.id)
        if value is None or re.match(r"within\(\w+=|\w*field\((?!.*default)", value):
            required.append(item.target.id)
    names = list(dict.fromkeys(names))
    by_name_only = any("kw_only=True" in ast.unparse(d) for d in node.decorator_list)
    return ([], names, required) if by_name_only else (names, [], required)


def refusal(today, old, skip=0):
    """Say why `today` cannot be called with the old arguments, if it cannot."""
    positional, keywords, required = old
    signature = inspect.signature(today)
    signature = signature.replace(parameters=list(signature.parameters.values())[skip:])
    try:
        signature.bind(**dict.fromkeys(required))
        signature.bind(**dict.fromkeys(positional + keywords))
        bound = signature.bind(*positional, **dict.fromkeys(keywords)).arguments
    except TypeError as error:
        return f"took ({', '.join(positional + keywords)}), and now: {error}"
    if any(isinstance(value, str) and value != name for name, value in bound.items()):
        return f"took ({', '.join(positional)}), and now has them in another order"
    return None


def class_misses(node, today, classes):
    if old := constructor(node, classes):
        yield "", refusal(today, old)
    declared = {name for base in inspect.getmro(today) for name in inspect.get_annotations(base)}
    for name, member in definitions(node.body):
        if not hasattr(today, name):
            yield f".{name}", None if name in declared else "is gone"
        elif isinstance(member, ast.FunctionDef) and not decorators(member) & NO_SIGNATURE:
            old = arguments(member, skip="staticmethod" not in decorators(member))
            takes_self = inspect.isfunction(inspect.getattr_static(today, name))
            yield f".{name}", refusal(getattr(today, name), old, skip=takes_self)


def classes_in(body):
    return {node.name: node for node in body if isinstance(node, ast.ClassDef)}


def misses(module, body, classes):
    try:
        imported = import_module(module)
    except ImportError as error:
        yield module, str(error)
        return
    for name, node in definitions(body):
        path = f"{module}.{name}"
        try:
            today = getattr(imported, name)
        except (AttributeError, ImportError) as error:
            yield path, f"is gone: {error}"
            continue
        if isinstance(node, ast.ClassDef):
            yield from ((path + at, why) for at, why in class_misses(node, today, classes))
        elif isinstance(node, ast.FunctionDef) and not decorators(node) & NO_SIGNATURE:
            yield path, refusal(today, arguments(node))


def test_every_public_name_takes_its_old_arguments(release):
    bodies = {file: ast.parse(file.read_bytes()).body for file in sorted(release.rglob("*.py"))}
    classes, found = classes_in(chain(*bodies.values())), []
    for file, body in bodies.items():
        module = ".".join(file.relative_to(release / "src").with_suffix("").parts)
        found += misses(module.removesuffix(".__init__"), body, classes | classes_in(body))
    assert len(found) > 500
    lines = [f"{path} {why}" for path, why in found if why]
    assert not lines, "\n".join(["See src/graphtext/released/table.py.", *lines])


def test_every_import_path_that_was_shown_resolves(release):
    files = [f for suffix in ("md", "yml", "ipynb") for f in release.rglob(f"*.{suffix}")]
    shown = "\n".join(file.read_text("utf-8") for file in files)
    paths = set(re.findall(r"\bgraphtext(?:\.\w+)+", shown)) | {"graphtext.core.executors.spread"}
    assert "graphtext.text.parsing.Parser" in paths
    for path in paths:
        assert resolve_name(path) is load_obj(path), path


def test_every_row_of_the_table_leads_to_its_target():
    for old, new in MOVED.items():
        module, _, names = old.partition(":")
        for name in names.split() or [""]:
            target = resolve_name(f"graphtext.{new}" if ":" in new else f"graphtext.{new}:{name}")
            assert resolve_name(f"graphtext.{module}:{name}") == target, old


def is_there(module):
    place = ROOT.joinpath("src", *module.split("."))
    return place.with_suffix(".py").is_file() or (place / "__init__.py").is_file()


def test_our_own_code_and_configuration_use_no_old_path():
    """A stage's key follows its imports by their files, and mypy does likewise."""
    paths = set()
    for file in (ROOT / "conf" / "base").rglob("*.yml"):
        paths |= {
            (file, path) for path in re.findall(r"graphtext\.[\w.]+", file.read_text("utf-8"))
        }
    for file in (ROOT / "src" / "graphtext").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                paths |= {(file, f"{node.module}.{alias.name}") for alias in node.names}
    old = [
        f"{file.name}: {path} is in {', '.join(homes)}"
        for file, path in sorted(paths)
        if (homes := present_modules(path)) and not is_there(path)
    ]
    assert not old, "\n".join(old)
