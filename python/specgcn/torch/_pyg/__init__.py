"""What `accelerate` does to PyG's layers. Only this package imports PyG."""
