"""One interface for calls: gRPC on grpclib or grpcio, and REST on httpx2."""
