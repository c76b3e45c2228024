"""What the training of every model shares: tasks, targets, scores and calibration."""
