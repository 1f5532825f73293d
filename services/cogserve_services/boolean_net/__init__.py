"""The Boolean neural network of Barnabei, Bagnoli, Conversano and Lensi (2010)."""
