// The stream rule, for all time: what the module `stage` offers stays, unchanged, until it is taken.
module rules (
    input wire clk, rst, i_valid, o_ready,
    input wire [@I_BITS@-1:0] i
);
    wire [@O_BITS@-1:0] o;
    wire i_ready, o_valid;
    stage proved (
        .clk(clk), .rst(rst),
        .i__payload(i), .i__valid(i_valid), .i__ready(i_ready),
        .o__payload(o), .o__valid(o_valid), .o__ready(o_ready)
    );

    reg i_waited = 0, o_waited = 0;
    reg [@I_BITS@-1:0] i_before;
    reg [@O_BITS@-1:0] o_before;
    always @(posedge clk) begin
        {i_waited, i_before} <= {!rst && i_valid && !i_ready, i};
        {o_waited, o_before} <= {!rst && o_valid && !o_ready, o};
    end
    always @* begin
        if (i_waited) assume (i_valid && i == i_before);
        if (o_waited) assert (o_valid && o == o_before);
    end
endmodule
