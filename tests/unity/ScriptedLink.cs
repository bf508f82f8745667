using System;
using System.Collections.Generic;
using System.Linq;
using EyetrackVR;
using UnityEngine;
using Message = System.Collections.Generic.Dictionary<string, object>;

/// <summary>A link whose Capture is played by the test. It answers requests for the status by itself.</summary>
public class ScriptedLink : PupilLink
{
    public const double PupilOffsetS = -888000;  // as seen on Windows
    public readonly List<Message> Sent = new List<Message>();
    public bool Connected = true;
    public Message Status = new Message { ["release"] = "0.2.0", ["profile"] = "default", ["active_gazer"] = "" };
    readonly Queue<Action> inbox = new Queue<Action>();

    public override bool IsConnected => Connected;

    public override double NowS => Engine.Clock() + PupilOffsetS;

    public override void Publish(string topic, Message fields)
    {
        Sent.Add(fields);
        if (topic == "notify.eyetrack_vr.request_status" && Status != null)
            Answer("eyetrack_vr.status", Status);
    }

    public List<Message> With(string subject) => Sent.Where(sent => sent.ContainsKey("subject") && subject.Equals(sent["subject"])).ToList();

    public void Answer(string subject, Message fields) => Send("notify." + subject, new Message(fields) { ["subject"] = subject });

    public void Send(string topic, Message fields) => inbox.Enqueue(() => Deliver(topic, fields));

    public void Disconnect() => AnnounceDisconnection();

    void Update()
    {
        while (inbox.Count > 0)
            inbox.Dequeue()();
    }
}
