from dominoes_training.cli import main

main()
