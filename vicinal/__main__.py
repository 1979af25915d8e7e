from vicinal.cli.main import main

main()
