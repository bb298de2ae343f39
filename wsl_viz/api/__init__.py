"""What `wsl_viz` exports where it joins several packages: the results, with their pictures and files as methods."""
