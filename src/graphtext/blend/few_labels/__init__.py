"""The blend for few labels, which also learns from the unlabelled documents."""
