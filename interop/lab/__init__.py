"""The offscreen race: its workloads, its measurements, and what is made of them."""
