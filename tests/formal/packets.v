// The module `stage` sends one packet for each that it takes, and does not deadlock: for every
// input of ITEMS items from CHOICES, with up to PAUSES clocks of gaps and as many of stalls, anywhere.
module rules (
    input wire clk, wants_to_send, wants_to_take,
    input wire [2:0] choice
);
    localparam ITEMS = @ITEMS@, PAUSES = @PAUSES@, LAST = @LAST@;
    localparam [8*@I_BITS@-1:0] CHOICES = @CHOICES@;  // the first one ends a packet

    reg [7:0] clock = 0;
    reg [2:0] items = 0, packets_in = 0, packets_out = 0, gaps = 0, stalls = 0;
    reg [@I_BITS@-1:0] i = 0;
    reg i_valid = 0, too_many = 0, had_content = 0;
    wire [@O_BITS@-1:0] o;
    wire i_ready, o_valid;
    wire o_ready = stalls == PAUSES || wants_to_take || !o_valid;
    stage proved (
        .clk(clk), .rst(1'b0),
        .i__payload(i), .i__valid(i_valid), .i__ready(i_ready),
        .o__payload(o), .o__valid(o_valid), .o__ready(o_ready)
    );

    always @(posedge clk) begin
        clock <= clock + (clock != LAST);
        if (!i_valid || i_ready) begin
            i_valid <= 0;
            if (items != ITEMS && (gaps == PAUSES || wants_to_send)) begin
                i <= CHOICES[(items == ITEMS - 1 ? 0 : choice) * @I_BITS@ +: @I_BITS@];
                i_valid <= 1;
                items <= items + 1;
            end else if (items != ITEMS) gaps <= gaps + 1;
        end
        stalls <= stalls + !o_ready;
        packets_in <= packets_in + (i_valid && i_ready && @I_END@);
        packets_out <= packets_out + (o_valid && o_ready && @O_END@);
        too_many <= too_many || packets_out > packets_in;
        had_content <= had_content || o_valid && @O_CONTENT@;
    end
    always @* if (clock == LAST) begin
        assert (!too_many && packets_out == packets_in && items == ITEMS && !i_valid && !o_valid);
        cover (packets_out >= 2 && had_content);
    end
endmodule
