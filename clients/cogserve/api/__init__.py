"""`cogserve.run`, `fit` and `recover`. Each reads its spec, does the work, stores it and reports."""
