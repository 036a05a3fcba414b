from inkgrad.cli.app import main

main()
