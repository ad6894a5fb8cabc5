"""Reading methods: arrays in, words out, no storage."""
