"""The jobs that measure peers. The prefix `with_` keeps a module from shadowing its package."""
