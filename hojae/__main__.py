from hojae.cli import main

main()
