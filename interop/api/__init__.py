"""The public sharing API: registering GL objects with CUDA, mapping them and capturing frames."""
