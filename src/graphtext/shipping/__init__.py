"""A saved model away from graphtext: as an HTTP server, and as a wheel."""
