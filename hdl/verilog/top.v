// @NAME@: a tokenizer. Packets of UTF-8 go in, packets of token ids come out, on AXI4-Stream.
//
// s_axis_tuser, on a packet's first beat: bit 0, special tokens are plain text; bit 1, no template;
//   bit 2, in a core that takes pairs, the next packet is this document's second half.
// m_axis_tuser, on a packet's last beat: bit 0, invalid UTF-8; bit 1, a limit was passed;
//   bit 2, truncated. With each id: bit 8, padding; bit 9, type id.
// m_axis_tkeep is 0 only on the single beat of a document with no ids.
module @NAME@ #(
    // The folder of the .mem files, as the simulator or synthesizer sees it.
    parameter MEM_DIR = "."
) (
    input wire aclk,
    input wire aresetn,

    input wire [7:0] s_axis_tdata,
    input wire s_axis_tkeep,
    input wire s_axis_tvalid,
    output wire s_axis_tready,
    input wire s_axis_tlast,
    input wire [7:0] s_axis_tuser,

    output wire [31:0] m_axis_tdata,
    output wire [3:0] m_axis_tkeep,
    output wire m_axis_tvalid,
    input wire m_axis_tready,
    output wire m_axis_tlast,
    output wire [15:0] m_axis_tuser
);
    // The stages are reset a clock late, from a register. Both buses are shut for all of that time.
    reg rst = 1'b1;
    always @(posedge aclk) rst <= !aresetn;
    wire running = aresetn && !rst;

    wire [17:0] axis_payload = {s_axis_tuser, s_axis_tlast, s_axis_tkeep, s_axis_tdata};
    wire axis_valid = s_axis_tvalid;
    wire axis_ready;
    assign s_axis_tready = axis_ready && running;
@STAGES@
    assign m_axis_tdata = packets_payload[31:0];
    assign m_axis_tkeep = {4{packets_payload[32]}};
    assign m_axis_tlast = packets_payload[33];
    assign m_axis_tuser = packets_payload[49:34];
    assign m_axis_tvalid = packets_valid && running;
    assign packets_ready = m_axis_tready;
endmodule
