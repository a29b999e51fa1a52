from _lakelet_command import main

main()
