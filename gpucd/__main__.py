from gpucd.cli import main

main()
