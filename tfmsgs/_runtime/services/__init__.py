"""What generated gRPC clients and servers stand on. No message imports it."""
