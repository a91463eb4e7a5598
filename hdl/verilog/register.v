// A register that synthesis must not merge with others that hold the same value.
module @NAME@_register #(
    parameter WIDTH = 1
) (
    input wire clk,@ENABLE_PORT@
    input wire [WIDTH-1:0] d,
    output wire [WIDTH-1:0] q
);
    (* keep *) reg [WIDTH-1:0] held = {WIDTH{1'b0}};
    (* keep *) always @(posedge clk) @IF_ENABLED@held <= d;
    assign q = held;
endmodule
