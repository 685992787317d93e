from morphotype.cli import main

main()
