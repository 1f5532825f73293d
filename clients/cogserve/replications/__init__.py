"""Published studies, run again. Each is a module with a function `replicate(study) -> Findings`."""

STUDIES = ("technion", "balls", "cartpole", "iowa", "boolean")
