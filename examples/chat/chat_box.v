// A chat box with no host: lines of text in, the model's answers out, each ended by a line feed.
// It needs a core from `tokrtl generate MODEL --chat --decoder`, whose datasheet gives STOP_ID.
`timescale 1ns / 1ps

module chat_box #(
    parameter MEM_DIR = ".",
    parameter [31:0] STOP_ID = 0
) (
    input  wire       clk,
    input  wire       resetn,
    input  wire [7:0] line_data,
    input  wire       line_valid,
    output wire       line_ready,
    output wire [7:0] answer_data,
    output wire       answer_last,    // with the line feed that ends an answer
    output wire       answer_stopped, // with answer_last: the model gave its stop id
    output wire       answer_valid,
    input  wire       answer_ready,
    output reg        doubtful        // the ids of some prompt may not have been the model's
);
    wire [7:0] message_data, message_user;
    wire message_keep, message_last, message_valid, message_ready;
    line_packets lines (
        .clk(clk), .resetn(resetn),
        .line_data(line_data), .line_valid(line_valid), .line_ready(line_ready),
        .tdata(message_data), .tkeep(message_keep), .tlast(message_last), .tuser(message_user),
        .tvalid(message_valid), .tready(message_ready)
    );

    wire [31:0] prompt_id;
    wire [15:0] prompt_user;
    wire [3:0] prompt_keep;
    wire prompt_last, prompt_valid, prompt_ready;
    tokenizer #(.MEM_DIR(MEM_DIR)) encoder (
        .aclk(clk), .aresetn(resetn),
        .s_axis_tdata(message_data), .s_axis_tkeep(message_keep), .s_axis_tlast(message_last),
        .s_axis_tuser(message_user), .s_axis_tvalid(message_valid), .s_axis_tready(message_ready),
        .m_axis_tdata(prompt_id), .m_axis_tkeep(prompt_keep), .m_axis_tlast(prompt_last),
        .m_axis_tuser(prompt_user), .m_axis_tvalid(prompt_valid), .m_axis_tready(prompt_ready)
    );

    always @(posedge clk)
        if (!resetn) doubtful <= 1'b0;
        else if (prompt_valid && prompt_user[1]) doubtful <= 1'b1;

    // Put your model here.
    wire [31:0] said_id;
    wire said_keep, said_last, said_valid, said_ready;
    echo_model #(.STOP_ID(STOP_ID)) model (
        .clk(clk), .resetn(resetn),
        .prompt_id(prompt_id), .prompt_keep(prompt_keep[0]), .prompt_last(prompt_last),
        .prompt_valid(prompt_valid), .prompt_ready(prompt_ready),
        .answer_id(said_id), .answer_keep(said_keep), .answer_last(said_last),
        .answer_valid(said_valid), .answer_ready(said_ready)
    );

    wire [7:0] text;
    wire [15:0] text_user;
    wire text_keep;
    tokenizer_decoder #(.MEM_DIR(MEM_DIR)) decoder (
        .aclk(clk), .aresetn(resetn),
        .s_axis_tdata(said_id), .s_axis_tkeep({4{said_keep}}), .s_axis_tlast(said_last),
        .s_axis_tuser(8'd0), .s_axis_tvalid(said_valid), .s_axis_tready(said_ready),
        .m_axis_tdata(text), .m_axis_tkeep(text_keep), .m_axis_tlast(answer_last),
        .m_axis_tuser(text_user), .m_axis_tvalid(answer_valid), .m_axis_tready(answer_ready)
    );

    // The decoder ends each packet with a beat that has no byte.
    assign answer_data = text_keep ? text : 8'h0A;
    assign answer_stopped = text_user[4];
endmodule
