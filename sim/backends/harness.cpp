// The clock for bench.v under Verilator.
#include <memory>

#include "Vbench.h"
#include "verilated.h"

int main(int argc, char** argv) {
    const auto context = std::make_unique<VerilatedContext>();
    context->commandArgs(argc, argv);
    const auto bench = std::make_unique<Vbench>(context.get());
    while (!context->gotFinish()) {
        bench->clk = 0;
        bench->eval();
        bench->clk = 1;
        bench->eval();
    }
    bench->final();
    return 0;
}
