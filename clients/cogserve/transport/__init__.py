"""Reaching services, embedded or over gRPC, and the cohorts that are open on them."""
