from adc.cli import main

main(prog_name="adc")
