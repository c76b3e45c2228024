"""Recording runs in MLflow.

`tracker` opens a run and passes each finished stage to `stage_outputs`, which turns it into
metrics, tags and artifacts. `run` queues those, and sends them through `connection`.
"""
