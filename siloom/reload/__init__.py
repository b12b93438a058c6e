"""Loading a retrained model into hardware that was compiled with --reloadable. See docs/reloading.md."""
