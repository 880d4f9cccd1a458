"""The counter library, which needs no GPU. Importing a module registers its handlers."""
