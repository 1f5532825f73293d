"""Plays and replays any `Model`: its author sees one person and one trial, and this code sees the rest."""
