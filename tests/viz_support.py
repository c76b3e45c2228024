"""kedro-viz through its own loader and API, in this process."""

from types import SimpleNamespace


def open_viz(project, **parameters):
    """Start kedro-viz, less its server. Return its first page, whose `of` gives a pipeline's."""
    from kedro_viz.api.rest.responses.nodes import get_node_metadata_response
    from kedro_viz.api.rest.responses.pipelines import get_pipeline_response
    from kedro_viz.api.rest.responses.run_events import get_run_status_response
    from kedro_viz.data_access import data_access_manager
    from kedro_viz.server import load_and_populate_data

    def page(name="__default__"):
        graph, status = get_pipeline_response(name), get_run_status_response()
        tasks = {node.full_name: node for node in graph.nodes if node.type == "task"}
        details = {
            kind: {n.name: get_node_metadata_response(n.id) for n in graph.nodes if n.type == kind}
            for kind in ("data", "parameters")
        }
        panels = {name: get_node_metadata_response(task.id) for name, task in tasks.items()}
        stored = {n: d for n, d in details["data"].items() if "Memory" not in d.type}
        ids = {node.id for node in graph.nodes if node.name in stored}
        writers = {edge.source for edge in graph.edges if edge.target in ids}
        drawn = {getattr(node, "layer", None) for node in graph.nodes}  # the page hides the rest
        return SimpleNamespace(
            stages={name for name, task in tasks.items() if task.id in writers},
            nodes=set(tasks),
            reused={name for name, node in tasks.items() if "reused" in node.tags},
            seconds={
                n: status.nodes[t.id].duration for n, t in tasks.items() if t.id in status.nodes
            },
            sizes={dataset.name: dataset.size for dataset in status.datasets.values()},
            data=stored,
            previewed={name for name, dataset in stored.items() if dataset.preview},
            parameters={
                k: v for node in details["parameters"].values() for k, v in node.parameters.items()
            },
            code={name: panel.code for name, panel in panels.items()},
            commands={n: panel.run_command for n, panel in (panels | details["data"]).items()},
            layers=[layer for layer in graph.layers if layer in drawn],
            of=page,
        )

    data_access_manager.reset_fields()
    load_and_populate_data(project, extra_params=parameters)
    return page()
