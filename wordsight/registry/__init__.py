"""The models of every task: listing, comparing and promoting them."""
