// A ROM with PORTS read ports. A word arrives one clock after its address.
module @NAME@_rom #(
    parameter MEM_DIR = ".",
    parameter FILE = "",
    parameter WIDTH = 1,
    parameter DEPTH = 2,
    parameter ADDRESS_BITS = 1,
    parameter PORTS = 1
) (
    input wire clk,@ENABLE_PORT@
    input wire [PORTS*ADDRESS_BITS-1:0] address,
    output wire [PORTS*WIDTH-1:0] word
);
    // With any other depth, synthesis may save a block RAM by putting a multiplexer behind the rest.
    reg [WIDTH-1:0] words [0:(1 << ADDRESS_BITS)-1];
    // A tool that first elaborates the module with its defaults must find no file to read.
    initial if (|FILE) $readmemh({MEM_DIR, "/", FILE}, words, 0, DEPTH - 1);

    genvar port;
    generate
        for (port = 0; port < PORTS; port = port + 1) begin : ports
            reg [WIDTH-1:0] read;
            wire [ADDRESS_BITS-1:0] at = address[port*ADDRESS_BITS +: ADDRESS_BITS];
`ifdef SYNTHESIS
            always @(posedge clk) @IF_ENABLED@read <= words[at];
`else
            // Any word will do before the first clock and past the end, but an X would spread.
            initial read = 0;
            always @(posedge clk) @IF_ENABLED@read <= words[{1'b0, at} < DEPTH[ADDRESS_BITS:0] ? at : 0];
`endif
            assign word[port*WIDTH +: WIDTH] = read;
        end
    endgenerate
endmodule
