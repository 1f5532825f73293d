"""Instance-based learning (Gonzalez, Lerch and Lebiere 2003)."""
