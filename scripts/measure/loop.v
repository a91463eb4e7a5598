// An encoder wired to its decoder, which keeps special tokens: bytes in, the same bytes out.
`timescale 1ns / 1ps
module loop (
    input wire aclk, aresetn,
    input wire [7:0] s_axis_tdata, s_axis_tuser,
    input wire s_axis_tkeep, s_axis_tvalid, s_axis_tlast, m_axis_tready,
    output wire [31:0] m_axis_tdata,
    output wire [3:0] m_axis_tkeep,
    output wire [15:0] m_axis_tuser,
    output wire s_axis_tready, m_axis_tvalid, m_axis_tlast
);
    wire [31:0] id;
    wire [3:0] keep;
    wire valid, ready, last, kept;
    tokenizer encoder (
        .aclk(aclk), .aresetn(aresetn),
        .s_axis_tdata(s_axis_tdata), .s_axis_tkeep(s_axis_tkeep), .s_axis_tuser(s_axis_tuser),
        .s_axis_tvalid(s_axis_tvalid), .s_axis_tready(s_axis_tready), .s_axis_tlast(s_axis_tlast),
        .m_axis_tdata(id), .m_axis_tkeep(keep), .m_axis_tuser(),
        .m_axis_tvalid(valid), .m_axis_tready(ready), .m_axis_tlast(last)
    );
    tokenizer_decoder decoder (
        .aclk(aclk), .aresetn(aresetn),
        .s_axis_tdata(id), .s_axis_tkeep(keep), .s_axis_tuser(8'd1),
        .s_axis_tvalid(valid), .s_axis_tready(ready), .s_axis_tlast(last),
        .m_axis_tdata(m_axis_tdata[7:0]), .m_axis_tkeep(kept), .m_axis_tuser(m_axis_tuser),
        .m_axis_tvalid(m_axis_tvalid), .m_axis_tready(m_axis_tready), .m_axis_tlast(m_axis_tlast)
    );
    assign m_axis_tdata[31:8] = 0;
    assign m_axis_tkeep = {4{kept}};
endmodule
