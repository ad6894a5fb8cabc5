"""Work that needs a model. An operation is a module here with `run(store, options, items)`."""
