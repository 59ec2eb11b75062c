"""What the compiled loops share: the compiler's options, its cache, threads and vectors."""
