@ABOUT@module @NAME@ #(
    // The folder of the .mem files, as the simulator or synthesizer sees it.
    parameter MEM_DIR = "."
) (
    input wire aclk,
    input wire aresetn,

    input wire [@IN@:0] s_axis_tdata,
    input wire @IN_KEEP@s_axis_tkeep,
    input wire s_axis_tvalid,
    output wire s_axis_tready,
    input wire s_axis_tlast,
    input wire [7:0] s_axis_tuser,

    output wire [@OUT@:0] m_axis_tdata,
    output wire @OUT_KEEP@m_axis_tkeep,
    output wire m_axis_tvalid,
    input wire m_axis_tready,
    output wire m_axis_tlast,
    output wire [15:0] m_axis_tuser@PORTS@
);
    // The stages are reset a clock late, from a register. Both buses are shut for all of that time.
    reg rst = 1'b1;
    always @(posedge aclk) rst <= !aresetn;
    wire running = aresetn && !rst;

    // What means nothing may be left undriven: no X gets in.
    localparam WORDS = @WORDS@, BYTES = @IN_BYTES@ / WORDS;  // a word is an id, or a byte of text
    wire [8:0] control = s_axis_tvalid ? {s_axis_tuser, s_axis_tlast} : 0;
    wire [@IN_BYTES@-1:0] kept_bytes = s_axis_tvalid ? s_axis_tkeep : 0;
    wire [WORDS-1:0] kept;
    wire [@IN@:0] data;
    genvar n;
    generate
        for (n = 0; n < WORDS; n = n + 1) begin : words
            assign kept[n] = |kept_bytes[n*BYTES +: BYTES];
            assign data[8*n*BYTES +: 8*BYTES] = kept[n] ? s_axis_tdata[8*n*BYTES +: 8*BYTES] : 0;
        end
    endgenerate
    wire [@IN@+WORDS+9:0] axis_payload = {control, kept, data};
    wire axis_valid = s_axis_tvalid;
    wire axis_ready;
    assign s_axis_tready = axis_ready && running;
@STAGES@
    wire keep;
    assign {m_axis_tuser, m_axis_tlast, keep, m_axis_tdata} = @LAST@_payload;
    assign m_axis_tkeep = {@OUT_BYTES@{keep}};
    assign m_axis_tvalid = @LAST@_valid && running;
    assign @LAST@_ready = m_axis_tready;
endmodule
