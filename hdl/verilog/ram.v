// A table that the image loader fills, with PORTS read ports: 1 or 2. A word arrives one clock
// after its address. Nothing that is read during a write is used.
module @NAME@ #(
    parameter WIDTH = 1,
    parameter DEPTH = 2,
    parameter ADDRESS_BITS = 1,
    parameter PORTS = 1
) (
    input wire clk,@ENABLE_PORT@
    input wire write,
    input wire [ADDRESS_BITS-1:0] write_address,
    input wire [WIDTH-1:0] write_word,
    input wire [PORTS*ADDRESS_BITS-1:0] address,
    output wire [PORTS*WIDTH-1:0] word
);
@STYLE@    (* no_rw_check *) reg [WIDTH-1:0] words [0:DEPTH-1];

    function [ADDRESS_BITS-1:0] in_range(input [ADDRESS_BITS-1:0] at);
`ifdef SYNTHESIS
        in_range = at;
`else
        in_range = {1'b0, at} < DEPTH[ADDRESS_BITS:0] ? at : 0;
`endif
    endfunction

    reg [WIDTH-1:0] first;
    always @(posedge clk) @IF_ENABLED@first <= words[in_range(address[0 +: ADDRESS_BITS])];
    assign word[0 +: WIDTH] = first;

    generate
        if (PORTS == 1) begin : one_port
            always @(posedge clk) if (write) words[write_address] <= write_word;
        end else begin : two_ports
            // A block RAM has two ports, so the second one does the writing too.
            wire [ADDRESS_BITS-1:0] at = write ? write_address : address[ADDRESS_BITS +: ADDRESS_BITS];
            reg [WIDTH-1:0] second;
            always @(posedge clk) @IF_ENABLED@begin
                if (write) words[at] <= write_word;
                else second <= words[in_range(at)];
            end
            assign word[WIDTH +: WIDTH] = second;
`ifndef SYNTHESIS
            initial second = 0;
`endif
        end
    endgenerate

`ifndef SYNTHESIS
    // Any word will do before an image has come, but an X would spread.
    integer n;
    initial begin
        first = 0;
        for (n = 0; n < DEPTH; n = n + 1) words[n] = 0;
    end
`endif
endmodule
