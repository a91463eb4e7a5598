// Makes each line of text one message of the user. Every line but the first continues the conversation.
`timescale 1ns / 1ps

module line_packets (
    input  wire       clk,
    input  wire       resetn,
    // Bytes, as from a UART.
    input  wire [7:0] line_data,
    input  wire       line_valid,
    output wire       line_ready,
    // To the encoder's s_axis.
    output wire [7:0] tdata,
    output wire       tkeep,
    output wire       tlast,
    output wire [7:0] tuser,
    output wire       tvalid,
    input  wire       tready
);
    localparam [7:0] LF = 8'h0A, CR = 8'h0D;
    localparam [1:0] USER = 2'd2;

    reg continues;

    assign tdata = line_data;
    assign tkeep = line_data != LF && line_data != CR;
    assign tlast = line_data == LF;
    assign tuser = {1'b0, continues, 1'b0, USER, 3'b000};
    assign tvalid = line_valid;
    assign line_ready = tready;

    always @(posedge clk)
        if (!resetn) continues <= 1'b0;
        else if (tvalid && tready && tlast) continues <= 1'b1;
endmodule
