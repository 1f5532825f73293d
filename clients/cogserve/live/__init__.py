"""`cogserve.Agent`: one agent that a program drives, choice by choice."""
