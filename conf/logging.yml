# graphtext shows its own progress, and turns a failure into one message.
# Set `kedro` to INFO to see every load and save as well.
version: 1
incremental: true
loggers:
  kedro:
    level: WARNING
  kedro.pipeline.node:
    level: CRITICAL
