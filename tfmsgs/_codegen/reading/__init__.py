"""From protoc's descriptors to the model that the templates see."""
