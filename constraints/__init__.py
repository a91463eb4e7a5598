"""The families of FPGAs, the parts that cores can be built for, and the boards."""
