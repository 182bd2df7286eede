"""The calls that `import trackeval` offers."""
