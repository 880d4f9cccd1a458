"""The functions of the main library, by topic. Importing a module registers its handlers."""
