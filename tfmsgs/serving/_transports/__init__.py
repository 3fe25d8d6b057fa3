"""One interface for calls, on grpclib and on grpcio."""
