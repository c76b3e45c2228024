"""A folder of pure Python as a wheel. The same files give the same bytes."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from ..core.files import files_under, sha256


@dataclass(frozen=True)
class Distribution:
    """`package` is the name to import. With hyphens, it names the distribution and its command."""

    package: str
    version: str
    requirements: Sequence[str]
    extras: Mapping[str, Sequence[str]]
    description: str

    @property
    def name(self) -> str:
        return self.package.replace("_", "-")

    @property
    def file_name(self) -> str:
        return f"{self.package}-{self.version}-py3-none-any.whl"

    def metadata(self) -> str:
        lines = [
            "Metadata-Version: 2.3",
            f"Name: {self.name}",
            f"Version: {self.version}",
            "Summary: A text classifier that graphtext trained",
            "Classifier: Private :: Do Not Upload",  # public indexes refuse such a wheel
            "Requires-Python: >=3.11",
            *(f"Requires-Dist: {requirement}" for requirement in self.requirements),
        ]
        for extra, needs in self.extras.items():
            lines += [f"Provides-Extra: {extra}"]
            lines += [f'Requires-Dist: {need}; extra == "{extra}"' for need in needs]
        return "\n".join([*lines, "Description-Content-Type: text/markdown", "", self.description])


def write_wheel(root: Path, distribution: Distribution, wheel: Path) -> None:
    """Add the metadata to `root`, which holds the package, and pack it all."""
    (info := root / f"{distribution.package}-{distribution.version}.dist-info").mkdir()
    script = f"{distribution.name} = {distribution.package}.__main__:main"
    for name, text in {
        "METADATA": distribution.metadata(),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: graphtext\nRoot-Is-Purelib: true\n"
        "Tag: py3-none-any\n",
        "entry_points.txt": f"[console_scripts]\n{script}\n",
    }.items():
        (info / name).write_bytes(text.encode())
    files = {file.relative_to(root).as_posix(): file for file in files_under(root)}
    record = [f"{name},sha256={_digest(f)},{f.stat().st_size}\n" for name, f in files.items()]
    (info / "RECORD").write_bytes("".join([*record, f"{info.name}/RECORD,,\n"]).encode())
    with ZipFile(wheel, "w") as archive:
        for name, file in (files | {f"{info.name}/RECORD": info / "RECORD"}).items():
            entry = ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, file.read_bytes(), ZIP_DEFLATED, 1)


def _digest(file: Path) -> str:
    return base64.urlsafe_b64encode(bytes.fromhex(sha256(file))).rstrip(b"=").decode()
