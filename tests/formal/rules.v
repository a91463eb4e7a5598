// The rules of a stage, around the module `stage`. A packet is what ends with `I_END` or `O_END`.
// ALWAYS is proved by induction. The rest is checked on every run that starts from reset, with up
// to ITEMS items in, any gaps and stalls before the clock CALM, and none after it.
module rules (
    input wire clk,
    input wire [@I_BITS@-1:0] i,
    input wire i_valid, o_ready
);
    reg rst = 1;
    always @(posedge clk) rst <= 0;
    wire [@O_BITS@-1:0] o;
    wire i_ready, o_valid;
    stage stage (
        .clk(clk), .rst(rst),
        .i__payload(i), .i__valid(i_valid), .i__ready(i_ready),
        .o__payload(o), .o__valid(o_valid), .o__ready(o_ready)
    );

    // The stream rules: what is offered stays, unchanged, until it is taken.
    reg i_waited = 0, o_waited = 0;
    reg [@I_BITS@-1:0] i_before;
    reg [@O_BITS@-1:0] o_before;
    always @(posedge clk) begin
        {i_waited, i_before} <= {!rst && i_valid && !i_ready, i};
        {o_waited, o_before} <= {!rst && o_valid && !o_ready, o};
    end
    always @* begin
        if (rst) assume (!i_valid);
        if (i_waited) assume (i_valid && i == i_before);
`ifdef ALWAYS
        if (o_waited) assert (o_valid && o == o_before);
`endif
    end

`ifndef ALWAYS
    reg [7:0] clock = 0, items = 0, packets_in = 0, packets_out = 0;
    reg inside_packet = 0, too_many = 0, was_stalled = 0, has_content = 0;
    wire takes = i_valid && i_ready, gives = !rst && o_valid && o_ready;
    always @(posedge clk) begin
        clock <= clock + 1;
        items <= items + takes;
        if (takes) inside_packet <= !(@I_END@);
        packets_in <= packets_in + (takes && @I_END@);
        packets_out <= packets_out + (gives && @O_END@);
        too_many <= too_many || packets_out > packets_in;
        was_stalled <= was_stalled || o_waited;
        has_content <= has_content || gives && @O_CONTENT@;
    end
    always @* begin
        if (i_valid) assume (@ALLOWED@);
        if (items == @ITEMS@) assume (!i_valid);
        if (items == @ITEMS@ - 1 && i_valid) assume (@I_END@);
        if (clock >= @CALM@) assume (o_ready && i_valid == (inside_packet || i_waited));
        if (clock == @LAST@) begin
            // One packet out for each in; and no deadlock, since all is taken and all has left.
            assert (!too_many && packets_out == packets_in && !inside_packet && !i_valid && !o_valid);
            cover (packets_out >= 2 && was_stalled && has_content);
        end
    end
`endif
endmodule
