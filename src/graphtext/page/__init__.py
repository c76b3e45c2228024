"""The labelling page: `graphtext label`."""
